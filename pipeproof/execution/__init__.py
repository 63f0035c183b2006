"""Runs contracts on tables: the engines, and the tables that a model says each transformation leaves."""
