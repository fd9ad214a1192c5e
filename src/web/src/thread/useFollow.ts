import { useLayoutEffect, useRef, useState } from "preact/hooks";

const nearEnd = 40;
const nearStart = 400;
const belowRequest = 16;

/**
 * Keeps a timeline at its end, or at a request that waits, until the reader scrolls up. Asks for older items near its
 * start, and holds the reader's place when they arrive. `oldest` changes when they do.
 */
export function useFollow(oldest: unknown, onNearStart: () => void) {
  const scroller = useRef<HTMLDivElement>(null);
  const place = useRef({ follows: true, top: 0, fromEnd: 0 }).current;
  const [isAway, setAway] = useState(false);

  const onScroll = () => {
    const element = scroller.current;
    if (element) {
      place.fromEnd = element.scrollHeight - element.scrollTop;
      const atEnd = place.fromEnd - element.clientHeight < nearEnd;
      // Growth moves the end away too, and only a move upwards is the reader's.
      place.follows = atEnd || (place.follows && element.scrollTop >= place.top);
      place.top = element.scrollTop;
      setAway(!place.follows);
      if (element.scrollTop < nearStart) {
        onNearStart();
      }
    }
  };
  const toEnd = () => {
    place.follows = true;
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  };

  const show = (selector: string) => {
    place.follows = false;
    scroller.current?.querySelector(selector)?.scrollIntoView();
    onScroll();
  };

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      const element = scroller.current;
      const request = element?.querySelector(".asking");
      if (place.follows && element && request) {
        // What comes after a request must not push it away.
        const hidden = request.getBoundingClientRect().bottom - element.getBoundingClientRect().bottom;
        element.scrollBy(0, Math.max(0, Math.floor(hidden) + belowRequest));
      } else if (place.follows) {
        toEnd();
      }
      onScroll();
    });
    [scroller.current, scroller.current?.firstElementChild].forEach((each) => each && observer.observe(each));
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (!place.follows) {
      scroller.current?.scrollTo(0, scroller.current.scrollHeight - place.fromEnd);
    }
  }, [oldest]);

  return { scroller, onScroll, isAway, toEnd, show };
}
