"""Audio capture from microphones, streams, files and pipes, resampling, and VAD."""
