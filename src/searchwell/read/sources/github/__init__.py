"""Repositories, files, folders, issues and pull requests, from GitHub's API."""
