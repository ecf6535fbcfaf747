"""Runs over many texts: resumable output files, worker processes and Ray."""
