// Figures as text. Units are SI and the frame is ENU.

export const fixed = (value, digits = 1) => (+value.toFixed(digits) || 0).toFixed(digits);
export const meters = value => `${fixed(value)} m`;
export const place = point => `(${point.map(value => fixed(value)).join(", ")}) m`;

// A course in radians from east, as a compass bearing.
export const bearing = course => `${Math.round(450 - course * 180 / Math.PI) % 360}°`;

// Seconds since 1970, as the time of day in UTC.
export const timeOfDay = seconds => new Date(seconds * 1000).toISOString().slice(11, 19);
