/**
 * Calls back once, when an element first comes close to being seen.
 * @param {() => unknown} action
 * @returns {(element: HTMLElement) => void} a `mounted` callback
 */
export const whenSeen = (action) => (element) => {
  actions.set(element, action);
  observer.observe(element);
};

/** @type {WeakMap<Element, () => unknown>} */
const actions = new WeakMap();

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      observer.unobserve(target);
      actions.get(target)?.();
    }
  },
  { rootMargin: "300px" },
);
