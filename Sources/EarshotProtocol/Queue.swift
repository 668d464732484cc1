/// First in, first out, in constant time on average.
package struct Queue<Element> {
  private var front: [Element] = []
  private var back: [Element] = []

  package init() {}

  package var isEmpty: Bool { front.isEmpty && back.isEmpty }

  package mutating func append(_ element: Element) { back.append(element) }

  package mutating func popFirst() -> Element? {
    if front.isEmpty {
      swap(&front, &back)
      front.reverse()
    }
    return front.popLast()
  }
}

extension Queue: Sendable where Element: Sendable {}
