"""A person plays a task, in a window or at a prompt, and sees only what an agent would."""
