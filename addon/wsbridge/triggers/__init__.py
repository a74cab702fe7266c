"""Sentences that fire automations."""
