"""Editing an agent's settings files so that every edit can be taken back.

A **format** reads one kind of file and changes one value in it, leaving the rest of the text as
it was. A **change** is one value that Killick wants there. The **journal** applies changes and
keeps what undoes them. It never keeps a copy of a file, since settings often hold credentials.
"""
