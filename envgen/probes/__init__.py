"""The code that checks copy into an image. It needs only the framework under test.

All of it runs on Python 3.5 and later; `import` checks and the list of what is installed also on 2.7.
"""
