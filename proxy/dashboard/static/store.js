import { useLayoutEffect, useState } from "./vendor/hooks.js";

// A value that outlives components. Those that `use` it are drawn again when it is set.
export function store(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener(next);
    },
    use() {
      const [, listener] = useState(value);
      useLayoutEffect(() => {
        listeners.add(listener);
        return () => listeners.delete(listener);
      }, []);
      return value;
    },
  };
}
