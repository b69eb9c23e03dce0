"""Predicting a run's time from its source: ParaGraph, the learned models, and what they are trained on."""
