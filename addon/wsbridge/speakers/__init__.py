"""Speaker embeddings, enrollment, identification and diarization."""
