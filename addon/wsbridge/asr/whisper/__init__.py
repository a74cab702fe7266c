"""Whisper: conversion, runtimes and decoding."""
