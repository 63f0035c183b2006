"""Contracts on streams: record models, their libraries, the catalog and channels."""
