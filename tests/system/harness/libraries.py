"""The shared libraries that several test files build."""

SHARED = ["-shared", "-fPIC"]


def counter_plugin(space, source="plugin_faulty.c", *flags):
    """It is built against the installed header, and its source is named "plugin:it.so"."""
    include = f"-I{space.installation.prefix}/include"
    return space.installation.program(source, flags=[*SHARED, include, *flags], name="it.so")


def stepped_clock(space):
    """Preloaded, it sets the wall clock back by an hour once $STEP_FILE exists."""
    return space.installation.program("stepped_clock.c", flags=SHARED, name="stepped_clock.so")
