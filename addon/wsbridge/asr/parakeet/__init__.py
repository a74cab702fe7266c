"""NVIDIA Parakeet TDT (a FastConformer encoder with a token-and-duration transducer) in int8."""
