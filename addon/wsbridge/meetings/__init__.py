"""Meetings and their transcripts."""
