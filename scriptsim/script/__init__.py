"""The script and its readings as plain data: no torch, no SQL."""
