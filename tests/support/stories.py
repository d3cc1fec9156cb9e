"""Tests of the screen are coroutines."""

import asyncio
import functools


def story(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


def screen_text(app):
    """All the text on the terminal."""
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())
