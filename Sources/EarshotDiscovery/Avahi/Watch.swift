internal import CAvahi

/// Listens for the records of one topic for as long as it lives. It asks for none.
final class Watch {
  enum Change {
    case came(lifetime: UInt32)
    case went
  }

  private let topic: Topic
  private let asker: Asker
  private let heard: (Answer, Change) -> Void
  private var browser: OpaquePointer?

  /// Nil if Avahi refuses the name. `heard` runs inside Avahi's callback, and must not call it.
  init?(_ topic: Topic, beside asker: Asker, heard: @escaping (Answer, Change) -> Void) {
    self.topic = topic
    self.asker = asker
    self.heard = heard
    let context = Unmanaged.passUnretained(self).toOpaque()
    // In two steps, so that a name that Avahi refuses is never started.
    topic.withAvahiKey { key, interface in
      browser = avahi_s_record_browser_prepare(
        asker.server.pointer, interface, AvahiProtocol(AVAHI_PROTO_UNSPEC), key,
        AvahiLookupFlags(0),
        { _, interface, family, event, record, _, context in
          guard let context else { return }
          Unmanaged<Watch>.fromOpaque(context).takeUnretainedValue()
            .handle(event, record?.pointee, interface: interface, family: family)
        }, context)
    }
    guard let browser else { return nil }
    avahi_s_record_browser_start_query(browser)
  }

  deinit {
    guard let browser else { return }
    avahi_s_record_browser_free(browser)
    asker.restore(topic)
  }

  private func handle(
    _ event: AvahiBrowserEvent, _ record: AvahiRecord?, interface: AvahiIfIndex,
    family: AvahiProtocol
  ) {
    // The browser has just queued its first question, which waits 100 ms.
    if event == AVAHI_BROWSER_CACHE_EXHAUSTED { asker.withdraw(topic) }
    guard let record, let interface = UInt32(exactly: interface),
      let content = Record.Content(record, interface: interface)
    else { return }
    heard(
      Answer(content: content, interface: interface, isOverIPv6: family == AVAHI_PROTO_INET6),
      event == AVAHI_BROWSER_NEW ? .came(lifetime: record.ttl) : .went)
  }
}
