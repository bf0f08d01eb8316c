// Reads the arrays that report/flight_data.py packs, and searches them by time.

export function unpack({type, base64}) {
  const raw = atob(base64), bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  return new globalThis[type](bytes.buffer);
}

// The last index in [low, high) whose time is at most `time`, or low - 1.
export function lastUpTo(times, time, low = 0, high = times.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time) low = middle + 1; else high = middle;
  }
  return low - 1;
}
