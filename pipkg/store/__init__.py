"""Immutable trees and views, addressed by their content."""
