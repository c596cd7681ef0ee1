"""Snapshots and expectations. Data only."""
