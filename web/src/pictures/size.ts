import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** A ref for an element, and its width as it changes. */
export function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setWidth(ref.current?.offsetWidth ?? 0);
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(ref.current as Element);
    measure();
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}
