"""Transcripts in Slack."""
