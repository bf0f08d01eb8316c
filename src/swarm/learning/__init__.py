"""Trainers and export: the only package that imports torch. Recipes need none."""
