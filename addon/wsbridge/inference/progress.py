"""Distinguishes the progress of a model's start from its failure."""


class Progress(str):
    """An `error_message` that reports a normal step of loading a model."""


LOADING_STATUS = Progress("loading the model")
