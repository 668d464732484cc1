import EarshotHTTP

/// An event as it is sent. It is encoded once, as a server-sent event, whose bytes all readers share.
struct EncodedEvent: Equatable {
  let serverSent: [UInt8]
  private let name: String
  private let id: String?
  private let dataSize: Int

  init(name: String, id: EventID?, data: [UInt8]) {
    self.name = name
    self.id = id?.description
    dataSize = data.count
    serverSent = ServerSentEvent.encode(id: self.id, name: name, data: data)
  }

  /// Neither a name nor an ID holds anything that JSON escapes.
  var socketMessage: [UInt8] {
    var json: [UInt8] = []
    json.reserveCapacity(serverSent.count + 16)
    json += #"{"event":""#.utf8
    json += name.utf8
    if let id {
      json += #"","id":""#.utf8
      json += id.utf8
      json += #"","data":"#.utf8
    } else {
      json += #"","id":null,"data":"#.utf8
    }
    // The data stands last, before the blank line.
    let end = serverSent.count - 2
    json += serverSent[end - dataSize..<end]
    json.append(UInt8(ascii: "}"))
    return json
  }
}
