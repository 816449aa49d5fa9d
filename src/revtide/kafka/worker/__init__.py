"""The Faust worker. Agents absorb records, the commit step sends, and only then is an offset committed."""
