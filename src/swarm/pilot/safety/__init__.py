"""What the guarantee rests on: the filter, the neighbors' envelopes and the link failsafe."""
