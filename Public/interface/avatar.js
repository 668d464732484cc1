import { h, memo } from "./dom.js";

const base32 = "abcdefghijklmnopqrstuvwxyz234567";
const radii = [7.5, 12, 16.5];

/**
 * A peer's mark: a colour and three ripples, all read from its key. Two peers of one name differ.
 * @param {string} id
 */
export function avatar(id) {
  return memo("avatar", [id], () => {
    /** @param {number} place */
    const digit = (place) => base32.indexOf(id[place]);
    const ripples = radii.map((r, ring) => {
      const [turn, long, short] = [2, 3, 4].map((place) => digit(place + ring * 3));
      const first = 18 + long;
      const second = short % 2 ? 4 + short / 2 : 0.01;
      const gap = (100 - first - second) / 2;
      return h("circle", {
        cx: 22,
        cy: 22,
        r,
        pathLength: 100,
        "stroke-dasharray": [first, gap, second, gap].join(" "),
        transform: `rotate(${turn * 11.25} 22 22)`,
      });
    });
    const hue = Math.round(((digit(0) * 32 + digit(1)) * 360) / 1024);
    return h(
      "svg.avatar",
      { viewBox: "0 0 44 44", "aria-hidden": true, "--hue": hue },
      h("circle.avatar-core", { cx: 22, cy: 22, r: 3.2 }),
      ripples,
    );
  });
}
