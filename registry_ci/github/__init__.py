"""The job that decides a pull request in GitHub Actions."""
