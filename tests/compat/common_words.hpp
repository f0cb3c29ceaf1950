// A program's own globals, with names that <unistd.h> and <windows.h> would take.
#pragma once

inline bool pause = false, link = false, sync = false, access = false, sleep = false,
            Rectangle = false;
