"""What the docks know of the viewer's layers: their axes and files, the choices made for them, and their results."""
