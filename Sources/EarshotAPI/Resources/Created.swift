import EarshotHTTP
import EarshotModels

extension Response {
  /// A 201 that says where in `collection`, such as `/sessions`, the new object is found.
  static func created<Object: Encodable & Identifiable>(_ object: Object, in collection: String)
    throws -> Response where Object.ID: TextIdentifier
  {
    var response = try json(object, status: 201)
    response.headers["Location"] = "\(apiPrefix)\(collection)/\(object.id)"
    return response
  }
}
