"""What the shop sells: name, category, rough price in dollars, colours, and sizes from small to large."""

_WORN = ("small", "medium", "large")
_SHOE = ("size 8", "size 9", "size 10")
_BED = ("twin", "queen", "king")

CATALOGUE = (
    ("rain jacket", "clothing", 85, ("navy", "olive", "yellow"), _WORN),
    ("wool sweater", "clothing", 70, ("cream", "charcoal", "rust"), _WORN),
    ("flannel shirt", "clothing", 42, ("red", "green", "grey"), _WORN),
    ("fleece vest", "clothing", 48, ("black", "teal", "plum"), _WORN),
    ("bathrobe", "clothing", 55, ("white", "navy", "sage"), _WORN),
    ("pair of trail shoes", "clothing", 95, ("black", "orange", "blue"), _SHOE),
    ("pair of slippers", "clothing", 32, ("brown", "grey", "pink"), _SHOE),
    ("pair of snow boots", "clothing", 120, ("black", "tan", "white"), _SHOE),
    ("duvet cover", "home", 75, ("white", "sand", "indigo"), _BED),
    ("electric blanket", "electronics", 68, ("grey", "cream", "burgundy"), _BED),
    ("frying pan", "home", 45, ("black", "copper", "steel"), ("8-inch", "10-inch", "12-inch")),
    ("stockpot", "home", 62, ("red", "steel", "blue"), ("6-quart", "8-quart", "12-quart")),
    ("teapot", "home", 34, ("white", "green", "black"), ("2-cup", "4-cup", "6-cup")),
    ("wall clock", "home", 38, ("oak", "brass", "white"), ("10-inch", "14-inch", "18-inch")),
    ("area rug", "home", 140, ("ivory", "ochre", "slate"), ("4-foot", "6-foot", "8-foot")),
    ("step ladder", "home", 58, ("silver", "white", "red"), ("2-step", "3-step", "4-step")),
    ("backpack", "outdoors", 78, ("black", "green", "orange"), ("20-litre", "30-litre", "45-litre")),
    ("tent", "outdoors", 165, ("green", "sand", "blue"), ("2-person", "3-person", "4-person")),
    ("water bottle", "outdoors", 24, ("steel", "coral", "mint"), ("16-ounce", "24-ounce", "32-ounce")),
    ("cooler", "outdoors", 88, ("white", "blue", "grey"), ("16-quart", "28-quart", "48-quart")),
    ("suitcase", "outdoors", 130, ("black", "silver", "navy"), ("20-inch", "24-inch", "28-inch")),
    ("bike helmet", "outdoors", 56, ("white", "black", "lime"), _WORN),
    ("tablet", "electronics", 260, ("silver", "graphite", "gold"), ("64 GB", "128 GB", "256 GB")),
    ("e-reader", "electronics", 125, ("black", "white", "jade"), ("8 GB", "16 GB", "32 GB")),
    ("monitor", "electronics", 190, ("black", "silver", "white"), ("24-inch", "27-inch", "32-inch")),
    ("smartwatch", "electronics", 175, ("black", "rose", "silver"), ("38 mm", "42 mm", "46 mm")),
    ("air fryer", "electronics", 92, ("black", "white", "steel"), ("3-quart", "5-quart", "7-quart")),
    ("desk fan", "electronics", 36, ("white", "black", "mint"), ("6-inch", "9-inch", "12-inch")),
    ("portable speaker", "electronics", 64, ("red", "black", "blue"), ("10-watt", "20-watt", "40-watt")),
    ("coffee maker", "electronics", 84, ("black", "steel", "cream"), ("5-cup", "8-cup", "12-cup")),
)
