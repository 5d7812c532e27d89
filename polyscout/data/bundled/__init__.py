"""Data that ship with the package: our own simulations, and a few candidates to try."""

from pathlib import Path

QUICK_CHAINS = Path(__file__).with_name("quick_chain_tc.csv")
QUICK_SETTINGS = Path(__file__).with_name("quick_chain_tc.json")
CANDIDATES = Path(__file__).with_name("candidates.csv")
