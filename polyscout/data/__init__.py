"""Users' tables and published sets: reading, checking, converting and writing them."""
