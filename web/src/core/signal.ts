import { useLayoutEffect, useState } from "preact/hooks";

/** A value that any component may follow. */
export function signal<Value>(value: Value) {
  const followers = new Set<(value: Value) => void>();
  return {
    get: () => value,
    set(next: Value) {
      value = next;
      for (const follower of followers) follower(next);
    },
    use() {
      const [, follow] = useState(value);
      useLayoutEffect(() => {
        followers.add(follow);
        follow(value);
        return () => void followers.delete(follow);
      }, []);
      return value;
    },
  };
}
