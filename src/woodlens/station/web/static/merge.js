// Combining two graders' corrections of one face.

export const markOf = ({ kind, along_mm, across_mm }) => ({ kind, along_mm, across_mm });
export const keyOf = (defect) => JSON.stringify(markOf(defect));

function isSamePlace(one, other) {
  const area = ({ along_mm: [start, end], across_mm: [near, far] }) => Math.max(end - start, 0) * Math.max(far - near, 0);
  const shared = (name) => [Math.max(one[name][0], other[name][0]), Math.min(one[name][1], other[name][1])];
  return area({ along_mm: shared("along_mm"), across_mm: shared("across_mm") }) > Math.max(area(one), area(other)) / 3;
}

/** Their defects, with my changes to `base` made as well. Where both marked the same place, mine stands. */
export function merge(base, mine, theirs) {
  const [before, kept] = [base, mine].map((defects) => new Set(defects.map(keyOf)));
  const added = mine.filter((defect) => !before.has(keyOf(defect)));
  const stays = (defect) => (before.has(keyOf(defect)) ? kept.has(keyOf(defect)) : !added.some((own) => isSamePlace(own, defect)));
  return [...theirs.filter(stays), ...added];
}
