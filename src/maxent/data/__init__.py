"""Files to rows and back: the one reading layer behind every command, and the writers.

`reader` gives tables of text cells and sparse rows, whole or in batches. `examples` splits them into
inputs and labels, and reads new files the way a training file was read. `writers` keeps text as text.
"""
