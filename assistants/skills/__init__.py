"""Skills: instructions for one kind of task, loaded when they are needed. The folders here are our own."""
