"""Computing a prefix again from its events: for an upgrade, a rebuild or a repair. ``job`` has the steps."""
