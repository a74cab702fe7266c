"""Other speech-to-text programs, each pinned in a virtual environment of its own."""
