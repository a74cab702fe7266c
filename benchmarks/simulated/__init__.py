"""The real engine and model on a simulated clock: accuracy and latency, faster than real time."""
