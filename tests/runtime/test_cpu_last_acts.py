"""Which signals and invokes the CPU machine is allowed to put off until their task ends."""

import re

import pytest

from demac_compiler.build import Sources, emit
from demac_runtime.image import Architecture

PROGRAM = """
#include <codir.h>
int work(int);
#pragma codir tp
void earlier(int n, codir_slot done) { SIGNAL(done); }
#pragma codir tp
void later(int n, codir_slot done);
#pragma codir tp
void subject(int n, int *p, codir_slot a, codir_slot b, codir_slot done)
{
    SIGNAL(done);
    work(0);
    BODY
}
void later(int n, codir_slot done) { SIGNAL(done); }
"""


@pytest.mark.parametrize(
    ("body", "put_off"),
    [
        ("SIGNAL(a); *p = sizeof(n); SYNC(n, p, b);", "ab"),
        ("earlier(n, a); subject(n, p, 0, 0, b);", "ab"),
        ("if (n) SIGNAL(a); else { while (*p) {} SIGNAL(b); }", "ab"),
        ("for (;;) { if (*p) { SIGNAL(a); return; } SIGNAL(b); }", "a"),
        ("SIGNAL(a); SYNC(work(n), p, b);", "b"),
        ("SIGNAL(a); if (work(n)) SIGNAL(b);", "b"),
        ("SIGNAL(a); if (n) return; work(n);", ""),
        ("SIGNAL(a); *p = (*work)(n);", ""),
        ("SIGNAL(a); *p = ({ while (*p) {} 1; });", ""),
        ("SIGNAL(a); EXPECT(b, 1);", ""),
        ("SIGNAL(a); later(n, b);", ""),
        ("while (*p) SIGNAL(a); return;", ""),
        ("do { SIGNAL(a); if (n) continue; return; } while (*p);", ""),
        ("switch (n) { case 1: SIGNAL(a); default: work(n); }", ""),
        ("again: SIGNAL(a); if (*p) goto again;", ""),
        ("void tidy(int *); int x __attribute__((cleanup(tidy))); SIGNAL(a);", ""),
    ],
)
def test_only_what_no_loop_or_call_can_follow_is_put_off(tmp_path, body, put_off):
    source = tmp_path / "subject.c"
    source.write_text(PROGRAM.replace("BODY", body))
    code = emit(Sources((source,)), Architecture.host(), "c")
    slots = re.findall(r"(?:CODIR_LAST_|codir_last_tp_)\w+\([^;]*?\(([ab])\)\);", code)
    assert "".join(slots) == put_off
