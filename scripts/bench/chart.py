"""The bar charts of the README."""


def draw(ratios, title, path):
    """A bar per ratio, with a line where TensorFlow stands."""
    left, unit, height = 130, 430 / max(*ratios.values(), 1), 22 * len(ratios) + 36
    parts = ['<rect width="620" height="%d" fill="white"/>' % height]
    parts.append('<text x="%d" y="17">%s (the line is 1)</text>' % (left, title))
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        top = 28 + 22 * row
        parts.append('<text x="%d" y="%d" text-anchor="end">%s</text>' % (left - 8, top + 13, name))
        parts.append(
            '<rect x="%d" y="%d" width="%.0f" height="16" fill="#3572b0"/>' % (left, top, ratio * unit)
        )
        parts.append('<text x="%.0f" y="%d">%.2f</text>' % (left + max(ratio, 1) * unit + 6, top + 13, ratio))
    parts.append('<path d="M%.0f 24V%d" stroke="black"/>' % (left + unit, height - 6))
    with open(path, "w") as file:
        file.write('<svg xmlns="http://www.w3.org/2000/svg" width="620" height="%d" ' % height)
        file.write('font-family="sans-serif" font-size="13">\n%s\n</svg>\n' % "\n".join(parts))
