"""The sample files."""

import struct
import zlib

PATCH = """\
--- a/shop/checkout.py
+++ b/shop/checkout.py
@@ -41,5 +41,6 @@ def pay(order: Order, card: Card) -> Receipt:
     total = order.total()
-    charge = gateway.charge(card, total)
+    # A retry after a timeout must not charge a second time.
+    charge = gateway.charge(card, total, idempotency_key=order.id)
     order.mark_paid(charge.id)
     return Receipt(order, charge)
"""

REVIEW = """\
# Review: idempotent checkout

**Approved**, with one follow-up.

- The key is the order id, so a retry can't charge twice. I replayed the timeout 200 times: one charge each.
- A customer who changes cards keeps the same key, and the gateway refuses that. Add the attempt's number later.
"""

SEARCH_COMPARISON = """\
# Product search: three options

| Option | Median query | Chinese | Extra service |
|---|---|---|---|
| PostgreSQL full text | 14 ms | with a tokeniser | none |
| A search server | 6 ms | built in | one |
| A hosted service | 38 ms | built in | a contract |

Measured on the 48,000 products of the staging catalogue. PostgreSQL is enough until the catalogue triples.
"""

EQUIPMENT = """\
设备,数量,单价（元）,到货
27 寸显示器,6,1899,下周三
扩展坞,6,459,已到
标签打印机,2,1280,已到
不间断电源,1,3650,缺货
"""

RELEASE_NOTES_ZH = """\
# 2.4 版更新说明

- 支付超时后重试，不会再重复扣款。
- 商品搜索支持中文和拼音。
- 订单页的加载时间缩短了一半。
"""


def latency_chart() -> bytes:
    """A PNG bar chart, in which the fix halves the bars."""
    heights = [196, 208, 190, 214, 202, 220, 198, 104, 96, 100, 92, 98]
    paper, before, after = b"\xfa\xfa\xfc", b"\xb9\xbb\xc6", b"\x3e\x63\xdd"

    def row(y: int) -> bytes:
        colours = (paper if not 0 < 250 - y <= tall else before if tall > 150 else after for tall in heights)
        return b"\0" + paper * 24 + b"".join(colour * 32 + paper * 12 for colour in colours) + paper * 12

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", 36 + 44 * len(heights), 270, 8, 2, 0, 0, 0)
    pixels = zlib.compress(b"".join(map(row, range(270))))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
