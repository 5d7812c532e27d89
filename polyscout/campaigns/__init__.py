"""The science of campaigns: their settings, their choices and their report."""
