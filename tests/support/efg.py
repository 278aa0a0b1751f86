"""A Gambit file that uses what the format allows: repeats left out, and an outcome on the way."""

BLUFF = """\
EFG 2 R "A bluff" { "Alice" "Bob" }
"Alice has a king or a jack, and may \\"bet\\"."
c "" 1 "" { "king" 1/2 "jack" 1/2 } 0
p "" 1 1 "strong" { "bet" "give up" } 0
p "" 2 1 "" { "call" "fold" } 0
t "" 1 "" { 2 -2 }
t "" 2 "" { 1, -1 }
t "" 3 "" { -1 1 }
p "" 1 2 "weak" { "bet" "give up" } 3
p "" 2 1 0
t "" 3
t "" 4 "" { 2 -2 }
t "" 0
"""
