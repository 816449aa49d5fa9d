"""The Faust worker. Agents collect, the mill folds and sends, and only then is an offset committed."""
