"""Speech recognition models behind one protocol."""
